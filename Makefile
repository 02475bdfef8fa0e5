PYTHON ?= python3
TASKS = setup lab test test-bounds test-browser test-install lint notebooks report bench

.PHONY: $(TASKS)
$(TASKS):
	$(PYTHON) tasks.py $@ $(ARGS)
