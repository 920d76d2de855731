// The harness of a virtual board. It wires PowerOnReset, BoardIO and System as the top level does,
// and adds a model of the flash and the host's receiver.
// System is the slow part to simulate. It is skipped while neither its inputs nor its state change,
// which is most of the time.
#include <algorithm>
#include <vector>

#include "clock.h"
#include "listener.h"  // The link's driver supplies this file, which defines `struct Listener`.

// A slow 25-series flash that was put into deep power-down as the FPGA started. It ignores any
// command that begins while it is still falling asleep, or still waking.
struct Flash {
    static constexpr int64_t FALLING_ASLEEP_US = 15, WAKING_US = 30;
    static constexpr uint32_t WAKE = 0xAB, READ = 0x03;
    std::vector<uint8_t> bytes;
    bool awake = false, ignoring = false, clock_was_high = false, data_out = true;
    uint32_t shifted = 0;  // The command and its address: the first 32 bits after a select.
    int64_t bits = 0, clock_mhz = 0, busy_cycles = 0;

    // Advances one of the board's cycles, and returns the flash's data output.
    bool step(bool deselected, bool clock, bool command) {
        if (busy_cycles) busy_cycles--;
        if (deselected) {
            if (!awake && bits == 8 && (shifted & 0xFF) == WAKE) {
                awake = true;
                busy_cycles = WAKING_US * clock_mhz;
            }
            bits = 0;
            ignoring = busy_cycles > 0;
        } else if (ignoring) {
            // Only the next select can start a command.
        } else if (clock && !clock_was_high) {
            if (bits++ < 32) shifted = shifted << 1 | command;
        } else if (!clock && clock_was_high && awake && bits >= 32 && shifted >> 24 == READ) {
            size_t address = (shifted & 0xFFFFFF) + (bits - 32) / 8;
            data_out = address >= bytes.size() || bytes[address] >> (7 - bits % 8) & 1;
        }
        clock_was_high = clock;
        return data_out;
    }
};

// Copies one part's output to another's input, and returns whether that changed the input.
template <class Input, class Output> bool copy_port(Input &input, const Output &output) {
    uint32_t before = get(input), now = get(output);
    put(input, now);
    return now != before;
}
#define WIRE(to, from, name) copy_port(to.p_wires____##name, from.p_wires____##name)

// What a board records for Python to collect. virtual_board.py has the same numbers.
enum Queue { HOST_BYTES, RESULTS, QUEUE_COUNT };

// The namespace of System is `board_system`, because `system` is a function of the C library.
struct Board {
    Clocked<board_io::p_top> io;
    Clocked<board_system::p_top> system;
    Flash flash;
    Listener listener;
    uint32_t result_pins = 0;
    bool system_active = true;
    // The bytes sent to the host, and the result pins at each change of their toggle bit.
    std::vector<uint32_t> queues[QUEUE_COUNT];

    // Returns whether any of System's inputs changed.
    bool copy_to_system() {
        return WIRE(system, io, received____payload) | WIRE(system, io, received____valid) |
               WIRE(system, io, sent____ready) | WIRE(system, io, sensor____payload) |
               WIRE(system, io, sensor____valid) | WIRE(system, io, sensor____intact) |
               WIRE(system, io, sensor____damaged);
    }

    void step_system() {
        system_active = system.cycle([&] {
            WIRE(io, system, sent____payload);
            WIRE(io, system, sent____valid);
            WIRE(io, system, loaded);
            WIRE(io, system, damaged);
            uint32_t shown = get(system.p_shown);
            bool toggled = (shown ^ result_pins) & 1;
            if (toggled) queues[RESULTS].push_back(shown);
            result_pins = shown;
        });
    }

    // Advances one cycle, and returns whether any register or memory changed.
    bool cycle() {
        bool was_active = system_active;
        if (was_active) {
            io.settle();
            copy_to_system();
            step_system();
        }
        bool io_changed = io.cycle([&] {
            if (!was_active && copy_to_system()) step_system();
            listener.step(get(io.p_link__outputs), queues[HOST_BYTES]);
            bool data = flash.step(get(io.p_flash__select), get(io.p_flash__clock),
                                   get(io.p_flash__command));
            put(io.p_flash__data, data);
        });
        return io_changed || system_active;
    }
};

// Returns a new board at the end of its power-on reset. The PLL locks at once, which leaves the
// flash the least time to fall asleep.
EXPORT Board *power_on(int64_t clock_mhz, const uint8_t *flash, int64_t flash_size) {
    Board *board = new Board;
    board->flash.bytes.assign(flash, flash + flash_size);
    board->flash.clock_mhz = clock_mhz;
    board->flash.busy_cycles = Flash::FALLING_ASLEEP_US * clock_mhz;
    Clocked<board_reset::p_top> reset;
    put(reset.p_locked, true);
    for (bool held = true; held;) {
        reset.cycle([&] { held = get(reset.p_hold); });
        board->flash.step(true, false, false);
    }
    return board;
}

EXPORT void power_off(Board *board) { delete board; }

// Puts each of `levels` on the input pins for its number of `cycles`, or until nothing changes any
// more. Unless `enough_bytes` is 0, it returns as soon as that many bytes are waiting for the host.
EXPORT void drive(Board *board, const uint32_t *levels, const int64_t *cycles, int64_t count,
                  int64_t enough_bytes) {
    for (int64_t n = 0; n < count; n++) {
        put(board->io.p_inputs, levels[n]);
        for (int64_t left = cycles[n]; left-- && board->cycle();)
            if (enough_bytes && (int64_t)board->queues[HOST_BYTES].size() >= enough_bytes) return;
    }
}

// Moves up to `limit` entries of a queue to `into`, and returns how many entries the queue had.
EXPORT int64_t collect(Board *board, int64_t queue, uint32_t *into, int64_t limit) {
    auto &entries = board->queues[queue];
    int64_t available = entries.size();
    auto end = entries.begin() + std::min(available, limit);
    std::copy(entries.begin(), end, into);
    entries.erase(entries.begin(), end);
    return available;
}

EXPORT int64_t result_pins(Board *board) { return board->result_pins; }
