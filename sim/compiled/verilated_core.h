// Port access and clocking for a core that Verilator has translated. clock.h is the CXXRTL version.
#include "design.h"

#define PORT(name) top.name
// Verilator spells a second underscore as __05F.
#define FIELD(stream, name) top.stream##___05F##name

template <class Port> void put(Port &port, uint32_t value) { port = value; }
template <class Port> uint32_t get(const Port &port) { return port; }

// Designs on different threads must not share a context.
struct OwnContext {
    VerilatedContext own;
    OwnContext() { own.threads(1); }
};

struct Design : OwnContext, Vcore {
    Design() : Vcore(&own) {}

    template <class Observer> void cycle(Observer observe) {
        clk = 0, eval();
        observe();
        clk = 1, eval();
    }
};
