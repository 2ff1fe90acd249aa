// Half a step of the reaction at one point. Needs SUBSTEPS, the generated add_noise() and cut_off(), and substep()
// from the file of one method.

INLINE void react(real* u, Point point, int half_step, KernelContext context) {
    if (!closes_a_step(half_step)) add_noise(u, point, context);
    KEEP_LOOP for (int i = 0; i < SUBSTEPS; ++i) {
        substep(u, context.constants[6], point, context, later(context, 1), later(context, 2));
        context = later(context, 2);
    }
    if (closes_a_step(half_step)) cut_off(u, point, context);
}
