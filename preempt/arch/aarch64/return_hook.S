// Stands in for the return address of a library call: polls, then goes on to the real return address, which is kept
// in the last eight bytes of the fiber's stack. An exception or a debugger can unwind through it.
//
// It keeps every vector and predicate register whole, since the vector calling conventions preserve more of them than
// the ordinary one does.

#define TOP_MASK 0xffffff       // Stack::kTopAlignment - 1
#define SAVED_BYTES 96

        .arch_extension sve

        .macro  each_vector action
        .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \action \n
        .endr
        .endm
        .macro  each_predicate action
        .irp    n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
        \action p\n, [x9, #\n, mul vl]
        .endr
        .endm
        .macro  store_neon n
        str     q\n, [sp, #16 * \n]
        .endm
        .macro  load_neon n
        ldr     q\n, [sp, #16 * \n]
        .endm
        .macro  store_sve n
        str     z\n, [sp, #\n, mul vl]
        .endm
        .macro  load_sve n
        ldr     z\n, [sp, #\n, mul vl]
        .endm

        .text
        .globl  tw_return_hook, tw_return_hook_spent
        .hidden tw_return_hook, tw_return_hook_spent
        .type   tw_return_hook, %function
        .type   tw_return_hook_spent, %function
        .balign 4

        .cfi_startproc
        // The frame is empty, but the unwinder tells frames apart by their CFA, so it claims eight bytes.
        .cfi_def_cfa sp, 8
        // DW_CFA_val_expression: sp is CFA - 8.
        .cfi_escape 0x16, 31, 2, 0x38, 0x1c
        // DW_CFA_expression: x30 is saved at (CFA | TOP_MASK) - 7.
        .cfi_escape 0x10, 30, 8, 0x0c, 0xff, 0xff, 0xff, 0x00, 0x21, 0x37, 0x1c
        nop                     // The unwinder looks up the byte before a return address.
tw_return_hook:
        mov     x16, sp
        orr     x16, x16, #TOP_MASK
        ldur    x30, [x16, #-7]
        .cfi_endproc
        .size   tw_return_hook, . - tw_return_hook

        // From here on this is an ordinary function that the library's caller seems to have called.
tw_return_hook_spent:
        .cfi_startproc
        stp     x29, x30, [sp, #-SAVED_BYTES]!
        .cfi_def_cfa_offset SAVED_BYTES
        .cfi_offset x29, -SAVED_BYTES
        .cfi_offset x30, -SAVED_BYTES + 8
        mov     x29, sp
        .cfi_def_cfa_register x29
        stp     x0, x1, [x29, #16]
        stp     x2, x3, [x29, #32]
        stp     x4, x5, [x29, #48]
        stp     x6, x7, [x29, #64]
        mrs     x9, fpsr
        str     x9, [x29, #80]

        adrp    x9, tw_return_hook_has_sve
        ldrb    w9, [x9, #:lo12:tw_return_hook_has_sve]
        cbnz    w9, 1f

        sub     sp, sp, #16 * 32
        each_vector store_neon
        bl      tw_library_returned
        each_vector load_neon
        b       2f

        // The 16 predicates take the room of two vectors.
1:      addvl   sp, sp, #-2
        mov     x9, sp
        each_predicate str
        addvl   sp, sp, #-32
        each_vector store_sve
        bl      tw_library_returned
        each_vector load_sve
        addvl   x9, x29, #-2
        each_predicate ldr

2:      ldr     x9, [x29, #80]
        msr     fpsr, x9
        ldp     x0, x1, [x29, #16]
        ldp     x2, x3, [x29, #32]
        ldp     x4, x5, [x29, #48]
        ldp     x6, x7, [x29, #64]
        mov     sp, x29
        .cfi_def_cfa_register sp
        ldp     x29, x30, [sp], #SAVED_BYTES
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   tw_return_hook_spent, . - tw_return_hook_spent

        .bss
        .globl  tw_return_hook_has_sve
        .hidden tw_return_hook_has_sve
tw_return_hook_has_sve:
        .zero   1

        .section .note.GNU-stack, "", %progbits
