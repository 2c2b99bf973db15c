"""Getting a long-lived engine ready before its first job."""

from ..networks.features import open_features
from ..networks.weights import find_weights, obtain_weights
from ..progress import Reporter
from ..requests import WarmRequest
from ..results import WarmResult


def warm(request: WarmRequest, reporter: Reporter) -> WarmResult:
    """Nothing is downloaded until the user asks for a job that needs it."""
    if find_weights(request.backbone, None) is not None:
        open_features(obtain_weights(request.backbone, None, reporter), request.device, reporter)
    return WarmResult(device=reporter.device)
