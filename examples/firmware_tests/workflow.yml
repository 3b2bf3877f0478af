# For .github/workflows/ in a repository that holds the files beside this one, and a
# requirements.txt that names spikec[robot] by its git URL, pytest and pytest-xdist.
name: firmware
on: [push, pull_request]

jobs:
  emulate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
          cache: pip
      - run: pip install -r requirements.txt
      - run: spikec setup
      - run: spikec compile motion.onnx --board nucleo_f411re -o motion --check
      - run: spikec compile motion.onnx --board nucleo_f411re -o motion
      - run: pytest --numprocesses=auto --junitxml=results/pytest.xml
      - run: spikec robot motion.robot -o results
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results
          path: results
