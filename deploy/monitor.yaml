# The daemon of docker-compose.yml. It watches the demo's stream.
kafka:
  brokers: [kafka:19092]
inputs:
  - topic: demo-predictions
  - topic: demo-labels
sweep_every: 5s
models:
  fraud:
    threshold: 0.14
    horizon: 3d
    windows: [1d, 7d]
    segments: [region]
    objective: cost
    costs: {fn: 10, fp: 1, tp: 1}
    mode: auto
    guardrails: {min_positives: 300}
