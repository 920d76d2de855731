// A board's reset and two halves, wired as in its top level, with a flash and a serial receiver.
// The station is skipped while its inputs and its state stand still, which is most of the time.
#include <algorithm>
#include <vector>

#include "clock.h"

// A slow 25-series flash that was sent to sleep as the FPGA started. It ignores any command that
// begins while it is still falling asleep, or still waking.
struct Flash {
    static constexpr int64_t FALLING_ASLEEP_US = 15, WAKING_US = 30;
    std::vector<uint8_t> bytes;
    bool awake = false, ignoring = false, was_high = false, out = true;
    uint32_t shifted = 0;
    int64_t bits = 0, clock_mhz = 0, busy_cycles = 0;

    bool step(bool select, bool clock, bool command) {
        if (busy_cycles) busy_cycles--;
        if (select) {
            if (!awake && bits == 8 && (shifted & 0xFF) == 0xAB)
                awake = true, busy_cycles = WAKING_US * clock_mhz;
            bits = 0, ignoring = busy_cycles > 0;
        } else if (ignoring) {
            // Only the next select can start a command.
        } else if (clock && !was_high) {
            if (bits++ < 32) shifted = shifted << 1 | command;
        } else if (!clock && was_high && awake && bits >= 32 && shifted >> 24 == 0x03) {
            size_t at = (shifted & 0xFFFFFF) + (bits - 32) / 8;
            out = at >= bytes.size() || bytes[at] >> (7 - bits % 8) & 1;
        }
        was_high = clock;
        return out;
    }
};

// Returns whether that changed the input.
template <class Input, class Output> bool copy(Input &input, const Output &output) {
    uint32_t before = got(input), now = got(output);
    put(input, now);
    return now != before;
}
#define WIRE(to, from, name) copy(to.p_wires____##name, from.p_wires____##name)

struct Board {
    Clocked<lines::p_top> lines;
    Clocked<station::p_top> station;
    Flash flash;
    int64_t divisor;
    int64_t since_start = -1;  // Cycles since the start bit on tx; negative while it is idle.
    uint32_t shifted = 0, pins = 0;
    bool awake = true;
    std::vector<uint32_t> heard[2];  // Bytes on tx; the result pins, each time that they toggle.

    void listen(bool level) {
        if (since_start < 0 && level) return;
        if (++since_start % divisor != divisor / 2) return;
        shifted = shifted >> 1 | level << 9;
        if (since_start / divisor < 9) return;
        if (level) heard[0].push_back(shifted >> 1 & 0xFF);
        since_start = -1;
    }

    // Returns whether any of the station's inputs changed.
    bool pass_up() {
        return WIRE(station, lines, received____payload) | WIRE(station, lines, received____valid) |
               WIRE(station, lines, sent____ready) | WIRE(station, lines, sensor____payload) |
               WIRE(station, lines, sensor____valid) | WIRE(station, lines, sensor____intact) |
               WIRE(station, lines, sensor____damaged);
    }

    void step_station() {
        awake = station.cycle([&] {
            WIRE(lines, station, sent____payload), WIRE(lines, station, sent____valid);
            WIRE(lines, station, loaded), WIRE(lines, station, damaged);
            uint32_t shown = station.p_shown.get<uint32_t>();
            if ((shown ^ pins) & 1) heard[1].push_back(shown);
            pins = shown;
        });
    }

    // Returns whether anything changed.
    bool cycle() {
        bool stepped = awake;
        if (stepped) lines.settle(), pass_up(), step_station();
        bool changed = lines.cycle([&] {
            if (!stepped && pass_up()) step_station();
            listen(lines.p_tx.get<bool>());
            unsigned spi = lines.p_flash.get<unsigned>();
            lines.p_flash__data.set(flash.step(spi & 1, spi & 2, spi & 4));
        });
        return changed || awake;
    }
};

// Returns as the power-on reset ends. The PLL locks at once, which leaves the flash the least time.
EXPORT Board *power_on(int64_t clock_mhz, int64_t divisor, const uint8_t *flash, int64_t size) {
    Board *board = new Board;
    board->divisor = divisor;
    board->flash.bytes.assign(flash, flash + size);
    board->flash.clock_mhz = clock_mhz;
    board->flash.busy_cycles = Flash::FALLING_ASLEEP_US * clock_mhz;
    Clocked<reset::p_top> reset;
    reset.p_locked.set(true);
    for (bool held = true; held; board->flash.step(true, false, false))
        reset.cycle([&] { held = got(reset.p_hold); });
    return board;
}

EXPORT void power_off(Board *board) { delete board; }

// Holds each of `levels` (rx, then the sensor's three pins) for its `cycles`. Stops early once
// `enough` bytes have been heard, if that is not 0.
EXPORT void drive(Board *board, const uint8_t *levels, const int64_t *cycles, int64_t count,
                  int64_t enough) {
    for (int64_t n = 0; n < count; n++) {
        board->lines.p_rx.set<bool>(levels[n] & 1);
        board->lines.p_sensor.set<unsigned>(levels[n] >> 1);
        for (int64_t left = cycles[n]; left-- && board->cycle();)
            if (enough && (int64_t)board->heard[0].size() >= enough) return;
    }
}

// Moves up to `most` entries of `heard[which]` to `into`, and returns how many there were.
EXPORT int64_t collect(Board *board, int64_t which, uint32_t *into, int64_t most) {
    auto &heard = board->heard[which];
    int64_t there = heard.size();
    auto end = heard.begin() + std::min(there, most);
    std::copy(heard.begin(), end, into);
    heard.erase(heard.begin(), end);
    return there;
}

EXPORT int64_t result_pins(Board *board) { return board->pins; }
