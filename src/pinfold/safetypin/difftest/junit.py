"""An outcome as JUnit XML, for a CI server."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pinfold.safetypin.difftest.outcome import Outcome


def to_junit(outcome: Outcome) -> str:
    """A broken guarantee is how the published firmware is known to behave, and is no failure."""
    suite = Element("testsuite", name=_clean(f"difftest {outcome.target}"))

    def case(group: str, name: str, note: str = "") -> Element:
        element = SubElement(suite, "testcase", classname=f"difftest.{group}", name=_clean(name))
        if note:
            SubElement(element, "system-out").text = note
        return element

    failed = {divergence.at for divergence in outcome.divergences}
    for divergence in outcome.divergences:
        message = _clean(divergence.difference.field)
        failure = SubElement(case("commands", divergence.at), "failure", message=message)
        failure.text = _clean(str(divergence))
    for name in sorted((outcome.granted.keys() | outcome.refused.keys()) - failed):
        case("commands", name, f"{outcome.granted[name]} granted, {outcome.refused[name]} refused")
    failed_checks = {divergence.case.steps[-1].check for divergence in outcome.divergences}
    for name in sorted(outcome.checks.keys() - failed_checks):
        case("checks", name, f"{outcome.checks[name]} refused")
    for finding in outcome.guarantees:
        verdict = f"broken: {finding.shown_by}" if finding.broken else "this attack fails"
        case("guarantees", finding.name, f"{finding.guarantee}: {verdict}")
    for what, why in outcome.skipped.items():
        SubElement(case("skipped", what), "skipped", message=why)

    counts = {"tests": len(suite), "failures": len(outcome.divergences), "errors": 0}
    for name, value in {**counts, "skipped": len(outcome.skipped)}.items():
        suite.set(name, str(value))
    suite.set("time", f"{outcome.seconds:.3f}")
    return _document(suite)


def error_to_junit(target: str, error: BaseException) -> str:
    """For a run that gave no outcome."""
    counts = {"tests": "1", "failures": "0", "errors": "1", "skipped": "0"}
    suite = Element("testsuite", counts, name=_clean(f"difftest {target}"))
    case = SubElement(suite, "testcase", classname="difftest.run", name="the run")
    message = _clean(str(error)) if isinstance(error, Exception) else "interrupted"
    SubElement(case, "error", type=type(error).__name__, message=message)
    return _document(suite)


def _document(suite: Element) -> str:
    top = Element("testsuites")
    top.append(suite)
    indent(top)
    return tostring(top, encoding="unicode", xml_declaration=False) + "\n"


def _clean(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
