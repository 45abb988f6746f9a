"""kube-downscaler: hjacobs' original, its continuation py-kube-downscaler, and GoKubeDownscaler."""
