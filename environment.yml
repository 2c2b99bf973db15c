# QGIS, the engine and the test tools in one environment; scripts/environment.py builds it.
name: landlore
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - sqlite>=3.51
  - pytorch-cpu
  - timm
  - rasterio
  - geopandas
  - pyogrio
  - onnxruntime
  - onnx
  - safetensors
  - huggingface_hub
  - pydantic
  - filelock
  - rich
  - scikit-learn
  - psutil
  - pytest
  - pytest-qt
  - hypothesis
  - ruff
  - mypy
  - pip
