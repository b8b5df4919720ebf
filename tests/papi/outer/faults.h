#include "../faults.h"
