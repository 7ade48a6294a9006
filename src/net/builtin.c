// Embeds builtin.pb.gz, which the build unpacks to BUILTIN_NET_PATH.
#include "src/net/builtin.h"

__asm__(".pushsection .rodata\n"
        ".globl builtin_net_start, builtin_net_end\n"
        ".hidden builtin_net_start, builtin_net_end\n"
        "builtin_net_start: .incbin \"" BUILTIN_NET_PATH "\"\n"
        "builtin_net_end: .byte 0\n"
        ".popsection");
