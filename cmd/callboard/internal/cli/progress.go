package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// newProgressBar returns a bar that is drawn on standard error, if that is a terminal.
func (c Stdio) newProgressBar(description string, size int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(size, append([]progressbar.Option{
		progressbar.OptionSetWriter(c.Err), progressbar.OptionSetVisibility(isTerminal(c.Err)), progressbar.OptionSetDescription(description),
		progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100 * time.Millisecond), progressbar.OptionClearOnFinish(),
	}, options...)...)
}

// retryPrinter returns a function that prints each distinct reason for a retry once, above the
// bar. It may be called concurrently.
func (c Stdio) retryPrinter(bar *progressbar.ProgressBar) func(reason error) {
	var printed sync.Map
	return func(reason error) {
		if _, repeated := printed.LoadOrStore(reason.Error(), true); !repeated {
			_ = bar.Clear() // A bar that cannot be drawn harms nothing.
			c.printError(fmt.Errorf("waiting to try again: %w", reason))
		}
	}
}
