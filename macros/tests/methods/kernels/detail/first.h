#include "value.h"
#include "../shared/once.h"
