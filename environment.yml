# QGIS, the engine's dependencies and the tools for tests and benchmarks, in one environment.
# scripts/environment.py builds it.
name: landlore
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - sqlite>=3.51
  - libopenblas # the qgis program links to it without depending on it
  # the engine
  - affine>=3
  - distributed
  - filelock
  - geopandas
  - huggingface_hub>=1.2
  - matplotlib-base>=3.8
  - pydantic>=2.7
  - pyogrio
  - pyproj
  - pytorch-cpu>=2.6
  - rasterio>=1.4
  - rich
  - safetensors
  - scikit-learn
  - scipy
  - shapely>=2.1
  - timm=1.0
  - torchvision
  - tqdm
  # tools
  - hypothesis
  - mypy=1.20
  - pip
  - psutil
  - pytest=9
  - pytest-qt=4
  - pytest-xdist=3
  - ruff=0.16
  - segmentation-models-pytorch
  - setuptools>=77
  - pip:
      - bandit==1.9.4 # the plugin repository runs 1.9
      - detect-secrets==1.5.0
      - onnx==1.24.0
      - onnxruntime==1.32.0 # as users get it; conda-forge's build is another
