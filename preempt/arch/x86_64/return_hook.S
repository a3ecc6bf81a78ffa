// Stands in for the return address of a library call: polls, then goes on to the real return address, which is kept
// in the last eight bytes of the fiber's stack. An exception or a debugger can unwind through it.

#define TOP_MASK 0xffffff       // Stack::kTopAlignment - 1
#define XSAVE_COMPONENTS 0xe7   // x87, SSE, AVX and AVX-512: wherever a result may be
#define XSAVE_BYTES 3072
#define XSAVE_HEADER 512

        .text
        .globl  tw_return_hook, tw_return_hook_spent
        .hidden tw_return_hook, tw_return_hook_spent
        .type   tw_return_hook, @function
        .type   tw_return_hook_spent, @function

        .cfi_startproc
        // The frame is empty, but the unwinder tells frames apart by their CFA, so it claims eight bytes.
        .cfi_def_cfa %rsp, 8
        // DW_CFA_val_expression: rsp is CFA - 8.
        .cfi_escape 0x16, 7, 2, 0x38, 0x1c
        // DW_CFA_expression: rip is saved at (CFA | TOP_MASK) - 7.
        .cfi_escape 0x10, 16, 8, 0x0c, 0xff, 0xff, 0xff, 0x00, 0x21, 0x37, 0x1c
        nop                     // The unwinder looks up the byte before a return address.
tw_return_hook:
        mov     %rsp, %r11
        or      $TOP_MASK, %r11
        pushq   -7(%r11)
        .cfi_endproc
        .size   tw_return_hook, . - tw_return_hook

        // From here on this is an ordinary function that the library's caller seems to have called.
tw_return_hook_spent:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        push    %rax
        push    %rdx
        sub     $XSAVE_BYTES, %rsp
        and     $-64, %rsp

        xor     %edx, %edx
        .irp    offset, 0, 8, 16, 24, 32, 40, 48, 56
        mov     %rdx, XSAVE_HEADER + \offset(%rsp)
        .endr
        mov     $XSAVE_COMPONENTS, %eax
        xsave64 (%rsp)
        emms                    // A call needs an empty x87 stack.

        call    tw_library_returned@PLT

        mov     $XSAVE_COMPONENTS, %eax
        xor     %edx, %edx
        xrstor64 (%rsp)
        mov     -8(%rbp), %rax
        mov     -16(%rbp), %rdx
        leave
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        ret
        .cfi_endproc
        .size   tw_return_hook_spent, . - tw_return_hook_spent

        .section .note.GNU-stack, "", @progbits
