#pragma once
int second(void) { return 2; }
