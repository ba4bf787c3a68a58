{{/* The names are fixed, since a node has room for one reliefd. */}}
{{- define "reliefd.metadata" -}}
name: reliefd
namespace: {{ .Release.Namespace }}
{{- end }}

{{- define "reliefd.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}
