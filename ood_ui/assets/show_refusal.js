/** On a phone, a refusal is far below the uploader that caused it. */
{
  const box = document.currentScript?.closest('[data-testid="stVerticalBlock"]'), underHeader = 60;
  if (box) requestAnimationFrame(() => {
    const { top, bottom } = box.getBoundingClientRect();
    if (top < underHeader || bottom > innerHeight) box.scrollIntoView({ block: "center" });
  });
}
