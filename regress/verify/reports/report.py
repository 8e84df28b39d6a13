"""What `verify` returns."""

from regress.verify.reports.findings import Findings


class Report(Findings):
    def to_html(self) -> str:
        from regress.verify.reports.page import page

        return page([self])
