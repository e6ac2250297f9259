# Seldon Core 1, logging to Kafka. Requests, responses and feedback share the topic, and have their records' times.
#
#   headers  requestid: a1, modelid: classifier, type: io.seldon.serving.inference.response
#   value    {"data": {"names": ["t:0", "t:1"], "ndarray": [[0.13, 0.87]]}, "meta": {}}
#
#   headers  requestid: a1, modelid: classifier, type: io.seldon.serving.feedback
#   value    {"truth": {"data": {"ndarray": [1]}}}, or [[1]], or one-hot as [[0, 1]]
#
# Send feedback with the request's Seldon-Puid header, or with the response in its body.
inputs:
  - topic: seldon
    where: {$header.type: io.seldon.serving.inference.response, $header.modelid: classifier}
    fields:
      id: $header.requestid
      score: data.ndarray[*]
    score_class: 1
    # If the model names its classes, you may use `score_class: fraud` and `class_names: data.names`.

  - topic: seldon
    where: {$header.type: io.seldon.serving.feedback, $header.modelid: classifier}
    fields:
      id: [response.meta.puid, $header.requestid]
      label: ["truth.data.ndarray[*][1]", "truth.data.ndarray[*][0]", "truth.data.ndarray[*]"]

models:
  fraud:
    threshold: 0.5
    horizon: 1d
