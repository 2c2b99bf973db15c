"""A bounded cache of equally shaped tensors, which drops the one used longest ago."""

import math
import threading
from collections import OrderedDict

import torch
from torch import Tensor


class TensorCache:
    def __init__(self, shape: tuple[int, ...], size: int, device: str) -> None:
        # One slab: long-lived pieces among a network's temporaries would fragment the heap.
        count = size // (2 * math.prod(shape))
        self._slab = torch.empty(count, *shape, dtype=torch.float16, device=device)
        self._slots: OrderedDict[bytes, int] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: bytes) -> Tensor | None:
        with self._lock:
            if key not in self._slots:
                return None
            self._slots.move_to_end(key)
            return self._slab[self._slots[key]].clone()

    def put(self, key: bytes, value: Tensor) -> None:
        with self._lock:
            if key not in self._slots:
                full = len(self._slots) == len(self._slab)
                self._slots[key] = self._slots.popitem(last=False)[1] if full else len(self._slots)
                self._slab[self._slots[key]] = value
