package cli

import (
	"context"
	"fmt"

	"github.com/callboard/callboard/cmd/callboard/internal/render"
	"github.com/callboard/callboard/runtime/server"
)

type salvageCommand struct {
	Damaged string `arg:"" help:"The damaged data directory. Stop its server first. It is left as it is."`
	Data    string `placeholder:"DIR" required:"" help:"The data directory to make. It must be empty or missing."`
}

func (c salvageCommand) Run(ctx context.Context, stdio Stdio) error {
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	report, err := server.Salvage(ctx, c.Damaged, c.Data)
	if err != nil {
		return fmt.Errorf("%s was not salvaged: %w", c.Damaged, err)
	}
	text := fmt.Sprintf("Ranges of records that could not be read: %d.\n", report.Gaps)
	if report.Directory {
		text += "Keys, members or whole projects may be lost. A project or an organization that has lost only its name is now salvaged-ID.\n"
	}
	for _, project := range report.Projects {
		text += fmt.Sprintf("The project %s (%s) may have lost spans, evaluations, detections or fixes. Traces known to be lost: %d.\n",
			render.Safe(project.Name), project.ID, project.Traces)
	}
	return stdio.print(text + fmt.Sprintf("Salvaged into %s. Give that to `callboard serve` as --data.\n", render.Safe(c.Data)))
}
