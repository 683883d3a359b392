// Called by a stub, with its sdt_site in x0. The stub has made a frame of 36 words for the registers
// as hit programs number them, and has put x0, x1 and x30 there. Keeps all others, and the flags.

#define SITE_ADDRESS 40
#define FRAME_SIZE 288

// Saves or restores them, each in the word of the stack that has its number.
        .macro  x2_to_x15 op
        \op     x2, x3, [sp, 2*8]
        \op     x4, x5, [sp, 4*8]
        \op     x6, x7, [sp, 6*8]
        \op     x8, x9, [sp, 8*8]
        \op     x10, x11, [sp, 10*8]
        \op     x12, x13, [sp, 12*8]
        \op     x14, x15, [sp, 14*8]
        .endm

        .text
        .globl  on_hit
        .hidden on_hit
        .type   on_hit, %function
        .balign 64
on_hit:
        x2_to_x15 stp
        stp     x16, x17, [sp, 16*8]
        stp     x18, x19, [sp, 18*8]
        stp     x20, x21, [sp, 20*8]
        stp     x22, x23, [sp, 22*8]
        stp     x24, x25, [sp, 24*8]
        stp     x26, x27, [sp, 26*8]
        stp     x28, x29, [sp, 28*8]
        add     x1, sp, FRAME_SIZE
        ldr     x2, [x0, SITE_ADDRESS]
        stp     x1, x2, [sp, 31*8]
        mrs     x1, nzcv
        stp     xzr, x1, [sp, 33*8]
        str     x30, [sp, 35*8]
        mov     x1, sp
        bl      handle_hit
        ldp     x1, x30, [sp, 34*8]
        msr     nzcv, x1
        x2_to_x15 ldp
        ldp     x16, x17, [sp, 16*8]
        ret
        .size   on_hit, . - on_hit

// The low half of vN, for the N in w0.
        .globl  vector_register
        .hidden vector_register
        .type   vector_register, %function
vector_register:
        and     w0, w0, 31
        adr     x1, 1f
        add     x1, x1, x0, lsl 3
        br      x1
1:      .irp    n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        fmov    x0, d\n
        ret
        .endr
        .size   vector_register, . - vector_register

// Called by a relay in libc, which keeps x16, x17 and x30; see libc_calls.c. The registers are set
// for a system call. Leaves an sdt_relay_verdict in x16, and keeps the rest.
        .globl  on_system_call
        .hidden on_system_call
        .type   on_system_call, %function
on_system_call:
        stp     x0, x1, [sp, -18*8]!
        x2_to_x15 stp
        mrs     x1, nzcv
        stp     x1, x30, [sp, 16*8]
        mov     w0, w8
        mov     x1, sp
        mov     x2, x17
        bl      watch_system_call
        mov     w16, w0
        ldp     x1, x30, [sp, 16*8]
        msr     nzcv, x1
        x2_to_x15 ldp
        ldp     x0, x1, [sp], 18*8
        ret
        .size   on_system_call, . - on_system_call

// Compilers clear and copy large structures with these. libc's would use vector registers.
        .globl  memset
        .hidden memset
        .type   memset, %function
memset:
        cbz     x2, 1f
        sub     x2, x2, 1
        strb    w1, [x0, x2]
        b       memset
1:      ret
        .size   memset, . - memset

        .globl  memcpy
        .hidden memcpy
        .type   memcpy, %function
memcpy:
        cbz     x2, 1f
        sub     x2, x2, 1
        ldrb    w3, [x1, x2]
        strb    w3, [x0, x2]
        b       memcpy
1:      ret
        .size   memcpy, . - memcpy

        .globl  relay_room
        .hidden relay_room
        .balign 16
relay_room:
        .skip   512

        .section .note.GNU-stack, "", %progbits
