#include "fault.h"

#include <setjmp.h>
#include <signal.h>

#include <initializer_list>

namespace standin {
namespace {

thread_local __attribute__((tls_model("initial-exec"))) bool inKernel;
sigjmp_buf escape;
const char* fault;
struct sigaction hostHandlers[NSIG];

// MSL is compiled to run an illegal instruction where a GPU would fault and a CPU would not.
void onFault(int signal, siginfo_t* info, void* context) {
  if (inKernel) trap(signal == SIGSEGV ? "it touched memory outside every allocation" : "an access was misaligned or outside its array");
  const struct sigaction& host = hostHandlers[signal];
  if (host.sa_flags & SA_SIGINFO) return host.sa_sigaction(signal, info, context);
  sigaction(signal, &host, nullptr);
}

__attribute__((constructor)) void catchFaults() {
  struct sigaction action = {};
  action.sa_sigaction = onFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (int signal : {SIGSEGV, SIGILL}) sigaction(signal, &action, &hostHandlers[signal]);
}

}  // namespace

void trap(const char* reason) {
  fault = reason;
  siglongjmp(escape, 1);
}

const char* catching(void (*kernel)()) {
  fault = nullptr;
  if (sigsetjmp(escape, 1) == 0) {
    inKernel = true;
    kernel();
  }
  inKernel = false;
  return fault;
}

}  // namespace standin
