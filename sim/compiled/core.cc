// Loads a model into the core, streams samples through it back to back, then reads it back.
#include <algorithm>
#include <cstring>
#include <memory>

#include "export.h"
#ifdef VERILATED
#include "verilated_core.h"
#else
#include "clock.h"
using Design = Clocked<core::p_top>;
#define PORT(name) top.p_##name
#define FIELD(stream, name) top.p_##stream##____##name
#endif
#ifdef WAVEFORMS
#include <cxxrtl/cxxrtl_vcd.h>
#include <fstream>
#endif

// Both simulators keep a port's bits lowest first, as the payloads' 32-bit chunks have them.
template <class Port> void offer(Port &port, const uint32_t *payloads, int64_t index) {
    std::memcpy(&port, payloads + index * ((sizeof port + 3) / 4), sizeof port);
}

// Copies an output port's bits to the payload at `index`, of `chunks` 32-bit chunks.
template <class Port>
void record(const Port &port, uint32_t *payloads, int64_t index, size_t chunks) {
    std::memcpy(payloads + index * chunks, &port, std::min(sizeof port, 4 * chunks));
}

// `writes`, `reads` and `beats` hold raw payloads in 32-bit chunks, and the words that are read go
// to `words`. A sample's entry in `teach_classes` is the class to learn it as, or -1. For each
// sample, `results` gets the result's payload and `times` its cycle, counted from the first beat.
// `distances` gets `readout_beats` raw payloads for each sample, each of `distance_chunks` chunks.
// Returns how many results came, or -1 if the core gave too many distances or ignored a read.
EXPORT int64_t
run(const uint32_t *writes, int64_t write_count, const uint32_t *reads,
    int64_t read_count, const uint32_t *beats, int64_t beat_count,
    const int32_t *teach_classes, int64_t samples, int64_t readout_beats,
    int64_t distance_chunks, int64_t timeout_cycles,
    uint32_t *words, uint32_t *distances, uint32_t *results, int64_t *times,
    const char *vcd_path, int64_t half_period_ps) {
    auto design = std::make_unique<Design>();
    Design &top = *design;

    // Makes each access on the bus, and returns false if the core does not take one in time.
    auto access = [&](const uint32_t *payloads, int64_t count, uint32_t *found) {
        for (int64_t sent = 0, waited = 0; sent < count;) {
            put(FIELD(bus, valid), true);
            offer(FIELD(bus, payload), payloads, sent);
            top.cycle([&] {
                if (!get(FIELD(bus, ready))) return;
                if (found) found[sent] = get(PORT(word));
                sent++;
                waited = 0;
            });
            if (++waited > timeout_cycles) return false;
        }
        put(FIELD(bus, valid), false);
        return true;
    };

    if (!access(writes, write_count, nullptr)) return 0;
    put(FIELD(results, ready), true);
    // The encoder's schedule fills while the core is idle.
    for (int n = 0; n < 16; n++) top.cycle([] {});

#ifdef WAVEFORMS
    cxxrtl::debug_items items;
    top.debug_info(&items, nullptr, "core ");
    cxxrtl::vcd_writer vcd;
    vcd.timescale(1, "ps");
    vcd.add_without_memories(items);
    std::ofstream file(vcd_path);
#endif

    const int64_t sample_beats = beat_count / samples;
    int64_t sent = 0, distance_count = 0, done = 0, waited = 0;
    bool too_many = false;
    for (int64_t now = 0; done < samples && waited++ < timeout_cycles; now++) {
        put(FIELD(samples, valid), sent < beat_count);
        if (sent < beat_count) {
            offer(FIELD(samples, payload), beats, sent);
            int32_t teach_class = teach_classes[sent / sample_beats];
            put(PORT(teach), teach_class >= 0);
            put(PORT(label), teach_class < 0 ? 0 : teach_class);
        }
#ifdef WAVEFORMS
        top.p_clk.set(false);
        top.step();
        top.p_clk.set(true);
        vcd.sample(2 * now * half_period_ps);
        top.p_clk.set(false);
        vcd.sample((2 * now + 1) * half_period_ps);
        file << vcd.buffer;
        vcd.buffer.clear();
#endif
        top.cycle([&] {
            sent += sent < beat_count && get(FIELD(samples, ready));
            if (get(FIELD(distances, valid))) {
                too_many |= distance_count == samples * readout_beats;
                if (!too_many)
                    record(FIELD(distances, payload), distances, distance_count++, distance_chunks);
            }
            if (get(FIELD(results, valid))) {
                results[done] = get(FIELD(results, payload));
                times[done++] = now;
                waited = 0;
            }
        });
    }
    put(FIELD(samples, valid), false);
    return too_many || !access(reads, read_count, words) ? -1 : done;
}
