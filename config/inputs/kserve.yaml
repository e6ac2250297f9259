# KServe's inference logger, as CloudEvents in binary mode. Requests and responses share the topic.
#
#   headers  ce_id: a1, ce_time: 2026-01-01T00:00:00Z, ce_inferenceservicename: fraud,
#            ce_type: org.kubeflow.serving.inference.response
#   value    {"predictions": [[0.13, 0.87]]}
#
# The scikit-learn server returns classes and no scores, which are rejected. Set PREDICT_PROBA=true in its environment.
inputs:
  - topic: inference-log
    where:
      $header.ce_type: org.kubeflow.serving.inference.response
      $header.ce_inferenceservicename: fraud
    fields:
      id: $header.ce_id
      ts: $header.ce_time
      score: predictions[*]
    score_class: 1
    # A binary XGBoost model returns one score a row, {"predictions": [0.87]}. For that, drop score_class.
    # The V2 protocol has flat tensors. For two classes, drop score_class and use
    #   score: outputs[0].data[1::2]
    # If a request holds several instances, add `number_rows: true`, and label them as a1:0, a1:1 and so on.

  - topic: labels # {"id": "a1", "label": 1}

models:
  fraud:
    threshold: 0.5
    horizon: 1d
