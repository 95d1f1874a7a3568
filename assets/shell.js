// Browser behaviour that Streamlit has no setting for. Every page loads this, and it installs itself once.
if (!window.strokeLabInstalled) {
  window.strokeLabInstalled = true;

  // One history entry for each user action, however many URL parameters the script then writes.
  let hasUserActed = false;
  for (const type of ["pointerdown", "keydown", "click"]) {
    addEventListener(type, () => (hasUserActed = true), true);
  }
  addEventListener("popstate", () => (hasUserActed = false));
  const pushState = history.pushState.bind(history);
  history.pushState = (...entry) => {
    hasUserActed ? pushState(...entry) : history.replaceState(...entry);
    hasUserActed = false;
  };

  // The second click of a double click would repeat the action, or hit whatever has moved under the pointer.
  const ACTION_BUTTONS = ":is(.stButton, .stFormSubmitButton, .stDownloadButton) button";
  const REPEATABLE_BUTTONS = ".st-key-tour-controls button";
  addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest(ACTION_BUTTONS) && !event.target.closest(REPEATABLE_BUTTONS)) {
      event.stopImmediatePropagation();
    }
  }, true);

  // Downloads and printing bypass the script, so they wait until it has redrawn the page with what was typed.
  const OUTPUT_BUTTONS = ":is(.stDownloadButton, [class*=st-key-print-]) button";
  const IDLE_MILLISECONDS = 300;
  const POLL_MILLISECONDS = 50;
  const isScriptIdle = () => document.querySelector("[data-test-script-state=notRunning]") !== null;
  const getKeyClass = (button) => button.closest(".stElementContainer").className.match(/st-key-\S+/)?.[0];
  let hasTyped = false;
  let isReplaying = false;
  addEventListener("input", () => (hasTyped = true), true);
  addEventListener("click", async (event) => {
    const clicked = event.target.closest(OUTPUT_BUTTONS);
    if (!clicked || isReplaying || (!hasTyped && isScriptIdle())) return;
    event.stopImmediatePropagation();
    const [label, keyClass] = [clicked.textContent, getKeyClass(clicked)];
    document.activeElement?.blur();
    for (let idleTime = 0; IDLE_MILLISECONDS > idleTime; idleTime = isScriptIdle() ? idleTime + POLL_MILLISECONDS : 0) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
    const isSameButton = (button) => button.textContent === label && getKeyClass(button) === keyClass;
    const current = clicked.isConnected ? clicked : [...document.querySelectorAll(OUTPUT_BUTTONS)].find(isSameButton);
    hasTyped = false;
    isReplaying = true;
    current?.click();
    isReplaying = false;
  }, true);

  // Streamlit cannot open the print dialog. The keyboard shortcut uses the button, so that it waits in the same way.
  const PRINT_BUTTON = ".st-key-print-summary button";
  addEventListener("click", (event) => event.target.closest(PRINT_BUTTON) && print());
  addEventListener("keydown", (event) => {
    const button = (event.ctrlKey || event.metaKey) && event.key === "p" && document.querySelector(PRINT_BUTTON);
    if (button) {
      event.preventDefault();
      button.click();
    }
  });

  // A patient's numbers are text fields, which accept a decimal comma. This gives them a phone's numeric keypad.
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, (event) => {
      if (event.target.matches?.("[class*=st-key-fields-] .stTextInput input")) event.target.inputMode = "decimal";
    }, true);
  }

  // A presentation clicker sends Page Up and Page Down.
  const TOUR_BUTTONS = { PageUp: ".st-key-tour-back button", PageDown: ".st-key-tour-next button" };
  addEventListener("keydown", (event) => {
    const button = event.key in TOUR_BUTTONS && document.querySelector(TOUR_BUTTONS[event.key]);
    if (button) {
      event.preventDefault();
      button.click();
    }
  });
}
