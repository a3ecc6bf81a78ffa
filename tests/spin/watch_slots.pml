/* nic-offload/watch_slots.hpp, with a clock that takes two steps to write and two to read. Each statement is one
 * access to shared memory; memory is sequentially consistent, so C++'s orderings are not what is checked.
 *
 *   -DSLOTS=n        the size of the ring
 *   -DTWO_STATES     stop_checking stores OFF, as in section 3.3 of Santoro and Quaglia's paper
 *   -DNO_END_PASS    nobody turns SHUT_DOWN into OFF
 *   -DFINITE_PASSES  a pass peeks at most once, for checking progress
 */
#define OFF 0
#define ON 1
#define SHUT_DOWN 2

byte control_flag[SLOTS];
byte current;
/* A clock is whole when its words are equal. 0 is the late timestamp, and 1 the early one. */
bit clock_high[SLOTS];
bit clock_low[SLOTS];
bit inconsistency_flag[SLOTS];

active proctype worker() {
  byte index;
  bit timestamp;
  do
  :: if
     :: timestamp = 0
     :: timestamp = 1
     fi;
     /* start_checking */
     index = (current + 1) % SLOTS;
     if
     :: control_flag[index] == OFF ->
        clock_high[index] = timestamp;
        clock_low[index] = timestamp;
        inconsistency_flag[index] = 0;
        current = index;
        control_flag[index] = ON;
progress_watched:
        /* check_causality_inconsistency: a peek that was meant for another event never shows here. */
        assert(!(inconsistency_flag[current] && timestamp == 1));
        /* stop_checking */
#ifdef TWO_STATES
        control_flag[current] = OFF
#else
        control_flag[current] = SHUT_DOWN
#endif
     :: else /* The event runs unwatched. */
     fi
  od
}

active proctype control_program() {
  byte index;
  bit high, low;
  do
  :: do
     :: /* peek, for a message between the two timestamps */
        index = current;
        if
        :: control_flag[index] == ON ->
           high = clock_high[index];
           low = clock_low[index];
           assert(high == low);
           if
           :: high == 0 -> inconsistency_flag[index] = 1
           :: else
           fi;
           atomic { high = 0; low = 0 }
        :: else
        fi
#ifdef FINITE_PASSES
        break
#endif
     :: break
     od;
#ifndef NO_END_PASS
     /* end_pass */
     for (index : 0 .. SLOTS - 1) {
       if
       :: control_flag[index] == SHUT_DOWN -> control_flag[index] = OFF
       :: else
       fi
     }
#endif
  od
}
