{{ include "breakwater.labelled" (list . (.Files.Get "files/priority-class.yaml" | fromYaml)) }}
