// The functions without hooks whose writes to an LP's state are known: pairs of a function and the rule, in
// call_rules.cpp, that marks what it will write. The references are weak, so a function that the program lacks costs
// nothing, and one that is missing here only makes a checkpoint compare the whole state.

        .macro known rule, names:vararg
        .irp name, \names
        .weak \name
        .quad \name, \rule
        .endr
        .endm

        .macro known_with_float stem
        known 0, \stem, \stem\()f
        .endm

        .macro known_math stems:vararg
        .irp each, \stems
        known_with_float \each
        .endr
        .endm

        .section .data.rel.ro, "aw"
        .p2align 3
        .globl tw_known_calls, tw_known_calls_end
tw_known_calls:
        known tw_writes_third_count, memcpy, memmove, memset, mempcpy, strncpy, __memcpy_chk, __memmove_chk, __memset_chk
        known tw_writes_second_count, snprintf, vsnprintf, __snprintf_chk, __vsnprintf_chk, bzero
        known tw_writes_string, strcpy, stpcpy, __strcpy_chk
        known tw_writes_first_object, frexp, frexpf, modf, modff
        known tw_writes_two_doubles, sincos, sincosf

        // std::map, std::list and std::unordered_map.
        known tw_writes_tree_insert, _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_
        known tw_writes_tree_erase, _ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_
        known 0, _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base, _ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base
        known 0, _ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base, _ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base
        known tw_writes_list_hook, _ZNSt8__detail15_List_node_base7_M_hookEPS0_
        known tw_writes_list_unhook, _ZNSt8__detail15_List_node_base9_M_unhookEv
        known tw_writes_list_transfer, _ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_
        known tw_writes_first_object, _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm
        known tw_writes_first_object, _ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm

        // The allocator reports its own stores.
        known 0, malloc, calloc, realloc, reallocarray, free, aligned_alloc, posix_memalign, strdup, strndup
        known 0, _Znwm, _Znam, _ZnwmSt11align_val_t, _ZnamSt11align_val_t, _ZnwmRKSt9nothrow_t, _ZnamRKSt9nothrow_t
        known 0, _ZdlPv, _ZdlPvm, _ZdaPv, _ZdaPvm, _ZdlPvSt11align_val_t, _ZdlPvmSt11align_val_t
        known 0, _ZdaPvSt11align_val_t, _ZdaPvmSt11align_val_t

        known 0, __asan_store1_noabort, __asan_store2_noabort, __asan_store4_noabort, __asan_store8_noabort
        known 0, __asan_store16_noabort, __asan_storeN_noabort, __asan_handle_no_return
        known 0, memcmp, bcmp, memchr, strlen, strnlen, strcmp, strncmp, strchr, strrchr, strstr, __errno_location
        known 0, _ZSt11_Hash_bytesPKvmm, __dynamic_cast, __popcountdi2, __divti3, __udivti3, __modti3, __umodti3
        known 0, __muldc3, __divdc3, __powidf2
        known_math sqrt, cbrt, hypot, pow, exp, exp2, exp10, expm1, log, log2, log10, log1p, ldexp, erf, erfc, tgamma
        known_math sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh, lgamma
        known_math floor, ceil, trunc, round, lround, llround, rint, lrint, nearbyint, fmod, remainder, fmin, fmax
        known_math fma, nextafter

        // tw::Context and what its templates call.
        known 0, _ZN2tw7Context5countENS_7CounterEl, _ZN2tw7Context7observeENS_5TallyEd, _ZN2tw7Context6cancelERKNS_5TimerE
        known 0, _ZN2tw7Context12prepare_sendEjdt, _ZN2tw7Context12send_scratchEv, _ZN2tw7Context5yieldEv
        known 0, _ZN2tw7Context10wants_rowsEj, _ZN2tw7Context9write_rowEjSt17basic_string_viewIcSt11char_traitsIcEE
        known 0, _ZN2tw6detail10payload_ofERKNS0_5EventE, _ZN2tw6detail8ByteSink4growEm
        known 0, _ZN2tw7Context18check_for_pointersEtPKvmNS_6detail8PointersE
        known 0, _ZN2tw13UnpreemptibleC1Ev, _ZN2tw13UnpreemptibleD1Ev

        // tw::Random and tw::Topology.
        known tw_writes_first_object, _ZN2tw6RandomC1Emjm, _ZN2tw6Random18below_without_biasEmo
        known tw_writes_first_object, _ZN2tw6Random16exponential_edgeEmd, _ZN2tw6Random11normal_edgeEmd
        known tw_writes_first_object, _ZN2tw6Random9lognormalEdd, _ZN2tw6Random5gammaEdd, _ZN2tw6Random6erlangEjd
        known tw_writes_first_object, _ZN2tw6Random7weibullEdd, _ZN2tw6Random6paretoEdd, _ZN2tw6Random10triangularEddd
        known tw_writes_first_object, _ZN2tw6Random7poissonEd, _ZN2tw6Random8binomialEmd, _ZN2tw6Random9geometricEd
        known tw_writes_first_object, _ZN2tw6Random8weightedESt4spanIKdLm18446744073709551615EE
        known tw_writes_first_object, _ZNK2tw8Topology10neighboursEj
tw_known_calls_end:

        .section .note.GNU-stack, "", @progbits
