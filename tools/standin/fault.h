// Ends a kernel that does what would fault on a GPU, and not the process.
#pragma once

namespace standin {

// Abandons the running kernel, without unwinding.
[[noreturn]] void trap(const char* reason);

// Runs a kernel, and returns null or the reason that it faulted. One runs at a time in a process.
const char* catching(void (*kernel)());

}  // namespace standin
