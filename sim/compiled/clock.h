// Clocking for a CXXRTL design, shared by the harnesses.
#include "design.h"
#include "export.h"

template <class Port> void put(Port &port, uint32_t value) { port.set(value); }
template <class Port> uint32_t get(const Port &port) { return port.template get<uint32_t>(); }

template <class Top> struct Clocked : Top {
    // CXXRTL reports whether it could order the logic so that one evaluation settles it.
    const bool ordered = this->eval();

    // Brings the outputs up to date, with no clock edge.
    void settle() {
        this->p_clk.set(false);
        ordered ? this->eval() : this->step();
    }

    // Advances one cycle. `observe` sees the outputs as they are just before the rising edge.
    // Returns whether any register or memory changed.
    template <class Observer> bool cycle(Observer observe) {
        if (!ordered) settle();
        // Nothing happens on the falling edge, so this gives the outputs and the next state.
        this->prev_p_clk.set(false);
        this->p_clk.set(true);
        this->eval();
        observe();
        return this->commit();
    }
};
