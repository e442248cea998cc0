package fault_test

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/fault"
)

func TestAPanicBecomesAnErrorWhoseCauseIsWithheldFromCallers(t *testing.T) {
	err := func() (err error) {
		defer fault.RecoverTo(&err)
		panic("private detail")
	}()
	if err == nil || !strings.Contains(err.Error(), "private detail") || !strings.Contains(err.Error(), "fault_test.go") {
		t.Fatalf("want the panic and its stack, got %v", err)
	}
	if public := fault.Public(err); public.Code != fault.Internal || strings.Contains(public.Message, "private detail") {
		t.Errorf("the caller is told %+v", public)
	}
}
