#define FOURTH 4
