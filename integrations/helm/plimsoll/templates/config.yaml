apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
data:
  serve.toml: |
    {{- include "plimsoll.config" . | nindent 4 }}
{{- if not .Values.tokenSecret }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "plimsoll.name" .) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $earlier | quote }}
{{- end }}
