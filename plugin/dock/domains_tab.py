"""The Domains tab: what the model knows, above the form that adds to it."""

from __future__ import annotations

from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from ..session import Session
from .domain_form import DomainForm
from .domain_list import DomainList


class DomainsTab(QWidget):
    def __init__(self, session: Session, iface: QgisInterface) -> None:
        super().__init__()
        self.list, self.form = DomainList(session), DomainForm(session, iface)
        column = QVBoxLayout(self)
        column.addWidget(self.list)
        column.addWidget(self.form)
        column.addStretch(1)
        self.list.chosen.connect(self.form.aim_at)
