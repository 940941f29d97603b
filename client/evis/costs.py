"""The client's calls for costs and history coverage."""

from evis import limits
from evis.models.costs import CostByHistory, Costs, Grouping, HistoryBand
from evis.transport import Transport, path


class CostCalls:
    http: Transport

    def costs(
        self, group_by: Grouping = "task", task: str | None = None, rate: float | None = None
    ) -> Costs:
        """Every line of one view. ``rate`` is money for an hour of robot or simulator time."""
        query = {"group_by": group_by, "task": task, "rate": rate, "limit": limits.PAGE}
        costs = self.http.call(Costs, "GET", path("costs"), None, **query)
        while costs.next is not None:
            page = self.http.call(Costs, "GET", path("costs"), None, cursor=costs.next, **query)
            costs.items += page.items
            costs.next = page.next
        return costs

    def cost_by_history(self, task: str | None = None) -> list[HistoryBand]:
        """What ended searches cost, by how much history they learned from."""
        return self.http.call(CostByHistory, "GET", path("costs", "history"), task=task).items
