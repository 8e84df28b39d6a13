"""A report for the terminal. Each finding starts with `file:line:`, which editors can follow."""

from derivations.checking.reports.results import Results, Step, plural, printable, remedies, tally


def _lines(step: Step) -> list[str]:
    return str(step).replace(step.file, printable(step.file), 1).split("\n")


def text_of(results: Results, every_step: bool) -> str:
    blocks = [[line for step in results.wrong for line in _lines(step)]]
    for cause, steps in results.unread.items():
        heading = [f"{plural(len(steps), 'step')} unread: {cause}"]
        advice = [f"    remedy: {remedy}" for remedy in remedies(steps)]
        block = [*heading, *(line for step in steps for line in _lines(step)), *advice]
        blocks.append(block)
    blocks.append([f"{place}: {kind}: {message}" for place, kind, message in results.notes])
    if every_step:
        rest = []
        for step in results.others:
            rest += _lines(step)
            if step.uses:
                rest.append(f"    uses {', '.join(dict.fromkeys(map(str, step.uses)))}")
        blocks += [rest, [f"{place}: passed over: {formula[:100]}" for place, formula in results.passed_over]]
    blocks.append(_totals(results))
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def _totals(results: Results) -> list[str]:
    lines = [f"{file}: read with {'; '.join(facts)}" for file, facts in results.inferred.items() if facts]
    if len(results.files) == 1:
        return [*lines, f"{results.files[0]}: {results.summary}"]
    by_file: dict[str, list[Step]] = {}
    for step in results.steps:
        by_file.setdefault(step.file, []).append(step)
    lines += [f"{file}: {tally(steps)}" for file, steps in by_file.items()]
    return [*lines, f"{plural(len(results.files), 'file')}, {len(by_file)} with steps: {results.summary}"]
