/* One translation unit, so that the subjects' small functions inline into each other. */
#include "calls.bpf.h"
#include "requests.bpf.h"
#include "waits.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
