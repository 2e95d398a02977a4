# Each controller, as `benchmarks/tuning.py` chose its parameters, probes for a buried rock.
scenario: buried_rock.yaml
grid:
  controller:
    - {name: model_mediated, margin: 2, learning_time: 0.25}
    - {name: direct, ratio: 3, slave_damping: 126}
    - {name: wave, matching: 1, smoothing: 0.1}
    - {name: passivity, drift_stiffness: 0, stiffness: 500}
  seed: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129]
