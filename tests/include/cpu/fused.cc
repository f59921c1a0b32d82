// The CPU cores, on as many rounds of random layouts as the argument says.
#include <opgen/cpu/fused_blocks.h>
#include <opgen/cpu/fused_cast.h>

#define CORE(name, ...) cpu::name(__VA_ARGS__)
#define ALLOCATOR std::allocator
#include "../fused_checks.h"

int main(int, char** arguments) { repeat(check_random_layouts, atoi(arguments[1])); }
