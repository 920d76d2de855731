// Clocking for a CXXRTL design, shared by the harnesses.
#include "design.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

using Design = cxxrtl_design::p_top;

// One cycle. `observe` sees the outputs as they are just before the rising edge.
//
// The design has no combinational feedback and nothing on the falling edge, so one evaluation
// gives both those outputs and the next state. Returns false if that ever stops being true.
template <class Observer> bool cycle(Design &top, Observer observe) {
    top.prev_p_clk.set(false);
    top.p_clk.set(true);
    bool settled = top.eval();
    observe();
    top.commit();
    return settled;
}
