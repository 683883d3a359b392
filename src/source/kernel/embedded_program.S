/* The compiled BPF program, as bytes inside the command. */
        .ident DIGEST
        .section .rodata
        .balign 8
        .globl sdt_bpf_object, sdt_bpf_object_end
        .hidden sdt_bpf_object, sdt_bpf_object_end
sdt_bpf_object:
        .incbin OBJECT
sdt_bpf_object_end:

        .section .note.GNU-stack, "", @progbits
