apiVersion: v1
kind: Service
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "plimsoll.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9877, targetPort: http}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
  {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "plimsoll.selector" . | nindent 6 }}
  endpoints:
    - port: http
      # The labels namespace and container are the workload's, not this pod's.
      honorLabels: true
      authorization:
        credentials: {name: {{ include "plimsoll.tokenSecret" . }}, key: token}
{{- end }}
