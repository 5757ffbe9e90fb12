"""`fastscore check`."""

from fastscore.cli.console import Printer, say
from fastscore.cli.options import Release, Truth, with_flags
from fastscore.core.errors import printable
from fastscore.core.flags import COLUMNS, PRINTING, READING, RUNNING


@with_flags({"Columns": COLUMNS, "Reading": READING, "Output": PRINTING, "Running": RUNNING})
def check(truth: Truth, release: Release, **options: object) -> int:
    """Say what two tables hold, and suggest the score command. It needs no flags."""
    printer = Printer(options)
    with printer.progress() as status:
        from fastscore.diagnostics.check.checking import check_tables

        findings = check_tables(truth, release, options, status)
    from fastscore.diagnostics.check.view import findings_view

    printer.show(findings, lambda: findings_view(findings), findings["warnings"])
    if not printer.json:
        # The commands are printed as they are, and not wrapped, so that they can be copied.
        if findings["marginals_command"]:
            print("\nBoth look like records. To judge all their columns:")
            print(printable(findings["marginals_command"]))
            print("\nOr only one:")
        if findings["values_command"]:
            print(
                "\nThese may be no plain counts: some are signed, fractional or withheld, or there are several kinds."
            )
            print(printable(findings["values_command"]))
            print("\nOr, if they are counts:")
        print(f"\n{printable(findings['command'])}")
    if findings["problem"]:
        say("Error", findings["problem"])
        return 2
    return 0
