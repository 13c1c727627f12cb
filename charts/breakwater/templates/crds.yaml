{{- /* As templates they upgrade with the chart. Deleting one would delete every object of its kind, so they are kept. */}}
{{- if .Values.installCrds }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false") }}
---
{{ include "breakwater.labelled" (list $ $crd) }}
{{- end }}
{{- end }}
