// Clocking for a CXXRTL design, shared by the harnesses.
#include "design.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Design : cxxrtl_design::p_top {
    // CXXRTL reports whether it could order the logic so that one evaluation settles it.
    const bool ordered = eval();

    // One cycle. `observe` sees the outputs as they are just before the rising edge.
    template <class Observer> void cycle(Observer observe) {
        if (!ordered) {
            p_clk.set(false);
            step();
        }
        // Nothing happens on the falling edge, so this gives the outputs and the next state.
        prev_p_clk.set(false);
        p_clk.set(true);
        eval();
        observe();
        commit();
    }
};
