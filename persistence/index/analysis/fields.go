package analysis

// The fields by which the index labels traces, for Label. The values are part of the
// stored format.
const (
	WorkflowField    = "workflow"
	FrameworkField   = "framework"
	ModelField       = "model"
	EnvironmentField = "environment"
	SessionField     = "session"
	UserField        = "user"
	TagField         = "tag"
	ToolField        = "tool"
	VersionField     = "version"
	MarkerField      = "marker"
)
