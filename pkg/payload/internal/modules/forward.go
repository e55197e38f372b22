package modules

import "github.com/fleetpipe/fleetpipe/pkg/internal/content"

// InstallHint is [content.InstallHint].
const InstallHint = content.InstallHint
