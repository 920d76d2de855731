"""Formats a command's result as aligned lines of text."""

from typing import Any

#: The caption and the format string of each field that is shown, in the order of the lines.
#: A format string may use any field of the result, and any of `_phrases`.
_LINES = {
    "fits": ("fits", "{fits}"),
    "shortfall": ("why not", "{shortfall}"),
    "options": ("model", "{encoder}, dim {options[dim]}, {options[bits]} bits"),
    "settings": ("settings", "{settings:,}, of which {computed:,} new"),
    "samples": ("samples", "{samples:,}"),
    "runs": ("runs", "{runs:,}"),
    "accuracy": ("accuracy", "{accuracy:.2%}"),
    "interval": ("95 % interval", "{interval[0]:.1%} to {interval[1]:.1%}"),
    "balanced_accuracy": ("balanced accuracy", "{balanced_accuracy:.2%}"),
    "recall": ("recall", "{recall}"),
    "run_accuracies": ("each run", "{run_accuracies}"),
    "fold_accuracies": ("each fold", "{fold_accuracies}"),
    "logistic_accuracy": ("logistic regression", "{logistic_accuracy:.2%}"),
    "majority_accuracy": ("majority class", "{majority_accuracy:.2%}{verdict}"),
    "float_accuracy": ("float reference", "{float_accuracy:.2%}"),
    "alarms": ("raise the alarm", "{alarms}"),
    "agreement": ("same class", "{agreement:.2%}"),
    "corner_cases": ("corner cases", "{corner_cases}"),
    "accuracy_before": ("accuracy before", "{accuracy_before:.2%}"),
    "lessons": ("lessons", "{lessons:,}, of which {updates:,} changed the model"),
    "unsure": ("drift", "{unsure:.1%} of results unsure, {saturated:.2%} of values saturated"),
    "repeats": ("requests repeated", "{repeats:,}"),
    "windows": (
        "sensor windows",
        "{windows:,}, with {overruns} overruns and {lost_rows} lost rows",
    ),
    "design": ("design", "{design}"),
    "model_hash": ("model", "{model_hash}{unsaved}"),
    "counters": ("counters", "{counters}"),
    "repaired": ("words repaired", "{repaired:,}"),
    "corrupted": ("saved", "{classes} classes, with {corrupted:,} corrupted words"),
    "mismatches": ("mismatches", "{mismatches:,}"),
    "simulator": ("simulator", "{simulator}"),
    "simulators": ("simulators", "{simulators}"),
    "luts": ("resources", "{luts:,} LUTs, {block_rams} block RAMs, {dsps} DSPs"),
    "clock_mhz": ("clock", "{clock_mhz} MHz"),
    "fmax_mhz": ("post-route limit", "{fmax_mhz:.1f} MHz"),
    "cycles_per_sample": ("cycles a sample", "{cycles_per_sample:g}"),
    "latency_us": ("latency", "{latency_us:,.1f} microseconds"),
    "latency_cycles": ("latency", "{latency_cycles:,} cycles"),
    "samples_per_second": ("core", "{samples_per_second:,.0f} samples/s, {origin}"),
    "rows_per_second": ("sensor", "at most {rows_per_second:,.0f} rows/s"),
    "link_samples_per_second": ("serial link", "at most {link_samples_per_second:,.0f} samples/s"),
    "data": ("data", "{data}"),
    "model": ("model", "{model}"),
    "trials": ("trials", "{trials}, with {front} on the Pareto front"),
    "training_joules": (
        "training",
        "{training_seconds:.3g} s, {training_joules:.3g} J ({energy_source})",
    ),
    "page": ("page", "{page}"),
    "csv": ("table", "{csv}"),
    "plots": ("plots", "{plots}"),
    "files": ("files", "{files}"),
    "verified": ("verified", "{verified}"),
    "pins": ("pins", "{pins}"),
    "bitstream": ("bitstream", "{bitstream}"),
}

#: With more runs than this, their accuracies are left to `--json`.
_MOST_RUNS = 12


def _inspection_rows(fields: dict[str, Any]) -> list[tuple[str, str]]:
    shape = " x ".join(f"{extent:,}" for extent in fields["shape"])
    each = f"of {shape} values" if shape else "a line of text"
    rows = [("samples", f"{fields['samples']:,}, each {each}")]
    for part in ("validation", "test"):
        if count := fields[f"{part}_samples"]:
            rows.append((f"{part} samples", f"{count:,}"))
    if counts := fields["class_samples"]:
        rows.append(("classes", ", ".join(f"{label} ({n:,})" for label, n in counts.items())))
    if fields["missing"]:
        rows.append(("missing values", f"{fields['missing']:.2%}"))
    return [*rows, *fields["findings"].items()]


def _joined_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Return each field that is a list or a dictionary as one line of text."""
    lines = {}
    for name in ("design", "counters", "pins"):
        lines[name] = ", ".join(f"{k} {v}" for k, v in fields.get(name, {}).items())
    for name in ("simulators", "plots", "files"):
        lines[name] = ", ".join(map(str, fields.get(name, ())))
    for name in ("recall", "run_accuracies"):
        lines[name] = ", ".join(f"{k} {v:.0%}" for k, v in (fields.get(name) or {}).items())
    lines["fold_accuracies"] = ", ".join(f"{a:.1%}" for a in fields.get("fold_accuracies") or ())
    if fields.get("has_alarm_rule", True):
        lines["alarms"] = ", ".join(map(str, fields.get("alarms") or ["only classes learnt later"]))
    else:
        lines["alarms"] = "not set; --normal names the classes that do not"
    return lines


def _phrases(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the phrases that `_LINES` uses beside the fields themselves."""
    route = "from pin to pin" if fields.get("rows_per_second") else "from on-chip replay"
    verdict = "the runs are too few" if fields.get("too_few_runs") else "the model is no better"
    names = map(fields.get("options", {}).get, ("framing", "basis", "encoder"))
    return {
        "origin": f"post-route, {route}" if "bitstream" in fields else "estimated",
        "fits": "yes (estimated)" if fields.get("fits") else "no (estimated)",
        "unsaved": ", and what it has learnt is not saved" if fields.get("changed") else "",
        "verdict": "" if fields.get("beats_majority") else f": {verdict}",
        "front": len(fields.get("pareto", ())),
        "encoder": " ".join(name for name in names if name not in (None, "none")),
    }


def _result_rows(command: str, fields: dict[str, Any]) -> list[tuple[str, str]]:
    if command == "status":
        fields = fields | {"model_hash": fields["model_hash"] or "none"}
    if len(fields.get("run_accuracies") or ()) > _MOST_RUNS:
        fields = fields | {"run_accuracies": None}
    captions = {name: caption for name, (caption, _) in _LINES.items()}
    if command == "sweep":
        captions["accuracy"] = "best accuracy"
    if fields.get("rows_per_second"):
        captions["samples_per_second"] = "stand-alone"
    values = fields | _joined_fields(fields) | _phrases(fields)
    shown = (name for name in _LINES if fields.get(name) is not None)
    return [(captions[name], _LINES[name][1].format_map(values)) for name in shown]


def summarize(command: str, fields: dict[str, Any]) -> str:
    """Return the text that `command` prints for the `fields` of its result."""
    if command == "predict":
        return "\n".join(map(str, fields["labels"]))
    if command == "doctor":
        rows = [(tool, version or "not found") for tool, version in fields["tools"].items()]
    else:
        rows = _inspection_rows(fields) if command == "inspect" else _result_rows(command, fields)
    width = max(len(caption) for caption, _ in rows)
    return "\n".join(f"{caption:{width}}  {text}" for caption, text in rows)
