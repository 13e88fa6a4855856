# From this folder: conda env create -f environment.yml, conda activate labkit, labkit lab
name: labkit
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - ipyevents
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - loky
  - matplotlib-base>=3.9
  - networkx
  - numba>=0.60
  - numpy>=2
  - pandas
  - pillow
  - pip
  - pooch
  - pyyaml
  - scikit-image
  - scipy
  - tornado
  - tqdm
  - pip:
      - .
