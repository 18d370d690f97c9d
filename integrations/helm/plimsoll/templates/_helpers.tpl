{{- define "plimsoll.name" -}}
{{ ternary .Release.Name (printf "%s-plimsoll" .Release.Name) (contains "plimsoll" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "plimsoll.selector" -}}
app.kubernetes.io/name: plimsoll
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "plimsoll.metadata" -}}
name: {{ include "plimsoll.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "plimsoll.selector" . | nindent 2 }}
{{- end }}

{{- define "plimsoll.tokenSecret" -}}
{{ .Values.tokenSecret | default (include "plimsoll.name" .) | quote }}
{{- end }}

{{/* JSON's text, numbers and lists are TOML's too. */}}
{{- define "plimsoll.config" -}}
{{- $_ := required "set fleet.prometheus to the URL of Prometheus" .Values.fleet.prometheus -}}
[fleet]
{{- range $key, $value := .Values.fleet }}
{{ toJson $key }} = {{ toJson $value }}
{{- end }}
{{- end }}
